"""The decision, as pure functions. Start reading at decide.py.

Four promises outrank every rule here:

1. A pod that Kubernetes would accept is never made invalid by podfit's patch.
2. A pod is never rejected over a value that podfit wrote.
3. A pod is never rejected on a guess. When podfit cannot know, it admits and warns.
4. A value that someone else wrote is kept. A limit of 0 counts as missing, and one of podfit's
   stays podfit's if it was only scaled with its request, or raised above the ceiling.
"""
