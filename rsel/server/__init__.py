"""`rsel serve`: an index kept warm behind an HTTP API and a web page."""
