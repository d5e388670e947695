"""Django admin (django-unfold)."""
