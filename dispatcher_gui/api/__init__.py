"""The job service's faces: JSON and SOAP over HTTP."""
