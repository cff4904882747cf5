"""Reading of saved models: formats, safety checks and library version compatibility."""
