"""Records, errors, text analysis, models and stores: what every other package builds on."""
