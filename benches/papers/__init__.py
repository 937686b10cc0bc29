"""The experiments of the group ISIS and PeRC papers, on simulated traits."""
