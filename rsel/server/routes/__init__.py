"""The routes, with a file for each family of clients."""
