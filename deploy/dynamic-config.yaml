# Temporal's dynamic settings. The server needs the file, and Stateline needs none of its defaults changed.
{}
