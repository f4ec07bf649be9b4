"""Results, plots and exports, made in helper processes and cached by the campaign's revision."""
