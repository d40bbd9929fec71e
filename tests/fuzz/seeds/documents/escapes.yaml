escaped: "\N \_"
