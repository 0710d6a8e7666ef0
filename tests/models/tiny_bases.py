"""Tiny untrained base models, with a real tokenizer of each family."""

from collections import Counter

from corpusgen.models.metadata import ModelMetadata

ENCODER_CONFIG = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}


def read_metadata_without_timings(directory):
    return ModelMetadata.from_directory(directory).model_dump(exclude={"spent": {"seconds", "cpu_seconds"}})


def save_bases(root, sentences):
    import torch
    import transformers as hf
    from tokenizers.pre_tokenizers import ByteLevel

    words = [word for word, _ in Counter(" ".join(sentences).split()).most_common(200) if word.isalpha()]
    # As in t5-small, the uppercase letters with marks are missing.
    letters = sorted(set("".join(sentences)) - set(" ĂÂȘȚ"))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters), *words]
    wordpiece = hf.BertTokenizer(
        {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}, do_lower_case=False
    )
    scored_pieces = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0)]
    scored_pieces += [(piece, -5.0) for piece in ("▁", *letters, *(f"▁{word}" for word in words))]
    unigram = hf.T5Tokenizer(scored_pieces, extra_ids=0)
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    alphabet = {
        piece: index for index, piece in enumerate([*specials, *sorted(ByteLevel.alphabet()), "Ġs", "Ġsi", "at"])
    }
    merges = [("Ġ", "s"), ("Ġs", "i"), ("a", "t")]
    roberta, gpt2 = hf.RobertaTokenizer(alphabet, merges), hf.GPT2Tokenizer(alphabet, merges)
    t5 = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
    causal = {"n_embd": 32, "n_layer": 1, "n_head": 2, "n_positions": 400, "bos_token_id": 0, "eos_token_id": 2}
    torch.manual_seed(0)
    for name, tokenizer, model_class, config in [
        ("bert", wordpiece, hf.BertModel, ENCODER_CONFIG | {"max_position_embeddings": 40}),
        ("roberta", roberta, hf.RobertaModel, ENCODER_CONFIG | {"max_position_embeddings": 40}),
        ("t5", unigram, hf.T5ForConditionalGeneration, t5),
        ("byt5", hf.ByT5Tokenizer(), hf.T5ForConditionalGeneration, t5),
        ("gpt2", gpt2, hf.GPT2LMHeadModel, causal),
    ]:
        tokenizer.save_pretrained(root / name)
        model_class(model_class.config_class(vocab_size=len(tokenizer), **config)).save_pretrained(root / name)
