"""What operators and customers can do. Each function is one part of one transaction."""
