"""The controller that keeps each node's offer of head room up to date.

`objects` reads nodes, pods and samples. `ledger` holds them, and says which offers to change.
`controller` fills the ledger from the API server, and writes those changes at a bounded rate.
"""
