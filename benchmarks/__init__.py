"""Speed and memory measurements. Each prints a Markdown table of ratios taken in one run."""
