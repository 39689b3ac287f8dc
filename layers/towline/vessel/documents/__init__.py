"""The types of document, their checks, and the stock that follows from them."""
