"""What people are handed: tickets and their leases, what each may show, and when the queue is stale."""
