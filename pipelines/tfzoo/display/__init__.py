"""What people read: the console's lines, and pages filled in from templates."""
