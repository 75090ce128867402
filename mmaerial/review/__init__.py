"""What a run leaves for people: pictures, the review page and its server, verdicts and exports."""
