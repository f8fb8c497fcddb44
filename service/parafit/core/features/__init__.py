"""From the columns of a table to the variables and terms that both families fit."""
