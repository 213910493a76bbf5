"""Tables in delimited text and in workbooks."""
