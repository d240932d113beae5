"""The stores that run as servers. Each is imported only if its URL is set."""
