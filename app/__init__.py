"""The web service: it stores campaigns and their results, and never searches or touches a device."""
