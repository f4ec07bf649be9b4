"""What every layer uses: formats, variants, layouts in memory, devices and errors."""
