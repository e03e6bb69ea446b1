"""What mail and remote folders share of Microsoft Graph: requests, limits and errors."""
