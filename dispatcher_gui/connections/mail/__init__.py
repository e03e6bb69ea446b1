"""Mail servers, and their logins by OAuth2."""
