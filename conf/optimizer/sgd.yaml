# Gradient descent with momentum.
type: sgd
learning_rate: 0.02
clip_norm: 5
