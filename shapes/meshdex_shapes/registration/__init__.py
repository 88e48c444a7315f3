"""The tools for laying one surface on another, which comparing and partial matching share."""
