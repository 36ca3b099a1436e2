"""Does a model's judgement change with who it is told it is, or who it is told it faces?"""
