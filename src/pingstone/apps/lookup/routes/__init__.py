"""The look-up service's routes. Each module has a list `ROUTES`, which `app` puts together."""
