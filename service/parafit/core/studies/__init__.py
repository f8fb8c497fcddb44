"""Studies of estimators, models and data: bias and variance, learning curves and normality."""
