"""What users choose: configs, models and the presets that come with the package."""
