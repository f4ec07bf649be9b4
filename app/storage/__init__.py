"""Where the service keeps its state: the database, the uploaded files, the data folder and its backups."""
