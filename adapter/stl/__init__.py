"""What classes written for Sprockets import, and the adapter that runs them."""
