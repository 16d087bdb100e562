"""The models that give a number: fatty acids, phytosterols and insects."""
