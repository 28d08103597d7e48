"""The server's routes as it lists them itself, so that tests cover a new one unasked."""

METHODS = ["GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"]


def listed_routes(message: str) -> list[str]:
    """From the text of a 404."""
    routes = message.partition("; the routes are ")[2].split(", ")
    assert {"/", "/api/query", "/data", "/capture_profile"} <= set(routes), message
    return routes
