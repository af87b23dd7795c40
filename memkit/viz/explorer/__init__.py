"""The explorer: a widget for notebooks, an exported page, and the JavaScript of both."""
