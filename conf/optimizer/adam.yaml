# Adam. An embedding is updated only in the rows that a batch touches.
type: adam
