"""The learned method: small networks between exact data steps, for any camera."""
