"""What is going on in this room or workshop?"""
