"""Kafka: topics in, topics out."""
