"""What churn remembers: each score that it gave, who left, and who was in which campaign."""
