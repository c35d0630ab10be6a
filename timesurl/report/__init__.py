"""Tables, figures and the HTML page, from whatever a suite has finished."""
