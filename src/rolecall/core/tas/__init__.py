"""The rules of FinQA-TAS and Spider-TAS: retrieval, execution, labels, faults and actions."""
