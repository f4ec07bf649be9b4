"""Time variants against the original, and measure their energy and transfers."""
