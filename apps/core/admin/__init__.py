"""What every app's Django admin is built from."""
