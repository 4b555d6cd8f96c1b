"""What the methods are built from: their base class, the stages of a plan, and shared parts."""
