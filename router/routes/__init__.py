"""The routes. Each turns a `RouteRequest` into `Evidence`."""
