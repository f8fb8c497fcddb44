"""Results to pictures. A plot is a frozen value of plain arrays and names, which `sheet.render` draws.

matplotlib is slow to import, so it is imported inside the functions that draw, never by a module.
"""
