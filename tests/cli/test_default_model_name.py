from commands import result


def test_a_model_with_no_name_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pets.csv").write_text(
        "mass,kind\n" + "".join(f"{i},{'cat' if i < 20 else 'dog'}\n" for i in range(40))
    )
    names = [result("train", "mlp", "pets.csv", "--target", "kind", "--epochs", 2)["model"] for _ in range(2)]
    assert names == ["pets.safetensors", "pets-2.safetensors"]
