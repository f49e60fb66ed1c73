# Adam with decoupled weight decay.
type: adamw
weight_decay: 0.01
