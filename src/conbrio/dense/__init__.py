"""The operations of which dense learning rules are made, for the CPU and for any PyTorch device."""
