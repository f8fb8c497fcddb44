"""Use cases, shared by routes and jobs. Nothing here knows HTTP."""
