"""What a stranger's graph is: its weights, inputs, outputs and cost."""
