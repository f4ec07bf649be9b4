"""The database's migrations. `halfweave serve` applies them."""
