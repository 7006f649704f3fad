"""Perceptrons in PyTorch and float64, as a reference."""

import numpy as np
import torch

ACTIVATIONS = {"logistic": torch.sigmoid, "tanh": torch.tanh, "relu": torch.relu}


class Reference:
    """A copy of a fitted estimator's net."""

    def __init__(self, net):
        self.net = net
        layers = list(net._network().layers())
        self.weights = [torch.tensor(w.T, dtype=torch.float64, requires_grad=True) for w, _ in layers]
        self.biases = [torch.tensor(b, dtype=torch.float64, requires_grad=True) for _, b in layers]

    def groups(self, cost):
        return [{"params": self.weights, "weight_decay": cost}, {"params": self.biases}]

    def sums(self, X):
        values = torch.tensor(X, dtype=torch.float64)
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            values = ACTIVATIONS[self.net.activation](values @ weights + biases)
        return values @ self.weights[-1] + self.biases[-1]

    def losses(self, X, y):
        sums, y = self.sums(X), torch.tensor(y)
        if hasattr(self.net, "classes_") and y.ndim == 1:
            y = torch.nn.functional.one_hot(y, len(self.net.classes_))[:, -sums.shape[1] :]
        y = y.double().reshape(sums.shape)
        if self.net.output == "logistic":
            return (sums.sigmoid() - y).square().sum(1) / 2
        if self.net.output == "linear":
            return (
                sums - (y - torch.tensor(self.net.target_centre_)) * torch.tensor(self.net.target_factor_)
            ).square().sum(1) / 2
        if sums.shape[1] == 1 or self.net.multilabel_:
            return torch.nn.functional.binary_cross_entropy_with_logits(sums, y, reduction="none").sum(1)
        return torch.nn.functional.cross_entropy(sums, y, reduction="none")

    def train(self, optimiser, X, y, epochs, batch_size, sample_weight=None):
        """The mean loss met in each epoch."""
        weights = torch.ones(len(X)) if sample_weight is None else torch.tensor(sample_weight / sample_weight.mean())
        curve = np.zeros(epochs)
        for epoch in range(epochs):
            for start in range(0, len(X), batch_size):
                rows = slice(start, start + batch_size)
                optimiser.zero_grad()
                losses = self.losses(X[rows], y[rows]) * weights[rows]
                losses.mean().backward()
                optimiser.step()
                curve[epoch] += losses.sum().item() / len(X)
        return curve

    def flat(self):
        return np.concatenate([p.detach().numpy().T.ravel() for p in self.weights + self.biases])
